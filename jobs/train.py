"""`hab-ray train` as a Ray job: one model for all stations."""

import sys

from hab_ray.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    main()
