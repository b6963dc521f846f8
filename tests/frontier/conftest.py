from ..runs.support import kept_trainer, private_cache, warm

__all__ = ["kept_trainer", "private_cache", "warm"]
