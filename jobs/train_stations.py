"""`hab-ray train` as a Ray job, with each station searched and fitted apart."""

import sys

from hab_ray.cli import main

if __name__ == "__main__":
    sys.argv[1:1] = ["train", "--pooling", "station"]
    main()
