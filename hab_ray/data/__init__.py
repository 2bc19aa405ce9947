"""From files, frames and the public APIs to samples, daily values and the weekly panel."""
