"""The OGBench scene and `cefito demo`. Nothing else in the project imports this package."""
