"""Recipe `facts`: a reader of facts, and what each skill needs and does to them."""
