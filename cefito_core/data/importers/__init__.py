"""Other people's formats in, rows of `steps.csv` out."""
