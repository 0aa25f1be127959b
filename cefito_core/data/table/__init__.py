"""`steps.csv`, in and out."""
