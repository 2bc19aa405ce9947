"""`hab-ray forecast` as a Ray job, for a scheduler to submit each week."""

import sys

from hab_ray.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "forecast")
    main()
