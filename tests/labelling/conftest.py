from tests.data.command import cefito

__all__ = ["cefito"]
