"""The parts of `alignment`: where a camera looks, its light, its colours and its sharpness."""
