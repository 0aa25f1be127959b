"""Pictures, videos, bags and feature files."""
