from ..runs.support import fresh, kept_trainer, private_cache, slurm, slurm_conf, spawn, warm

__all__ = ["fresh", "kept_trainer", "private_cache", "slurm", "slurm_conf", "spawn", "warm"]
