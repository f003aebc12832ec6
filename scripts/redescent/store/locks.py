"""Locks between jobs, also on the file systems of clusters that have no `flock`."""

import errno
import time
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

# Cray's DVS answers with 524, which has no name.
NO_FLOCK = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, 524)
# A holder renews its lease three times in this span. After it, the next job takes the lease over.
LEASE_SECONDS = 60


class Lock:
    """The system frees a `flock` when its holder is killed. Without one, a lease runs out."""

    def __init__(self, path: Path) -> None:
        self._lease = path.with_name(f"{path.name}.lease")
        self._lock: BaseFileLock = FileLock(path, fallback_to_soft=False)

    def acquire(self, wait: bool = True) -> bool:
        try:
            self._lock.acquire(blocking=wait)
        except Timeout:
            return False
        except (OSError, NotImplementedError) as error:
            lacks_flock = not isinstance(error, OSError) or error.errno in NO_FLOCK
            if not lacks_flock or isinstance(self._lock, SoftFileLease):
                raise
            self._lock = SoftFileLease(self._lease, lease_duration=LEASE_SECONDS)
            return self.acquire(wait)
        return True

    def release(self) -> None:
        self._lock.release()

    @property
    def is_held(self) -> bool:
        """A login node may have `flock` where the compute nodes have not, so both are looked at."""
        try:
            lease_age = time.time() - self._lease.stat().st_mtime
        except FileNotFoundError:
            lease_age = None
        if is_free := self.acquire(wait=False):
            self.release()
        if isinstance(self._lock, SoftFileLease):
            # A lease that has run out cannot be taken at the first try, but nobody holds it.
            has_run_out = lease_age is not None and lease_age >= LEASE_SECONDS
            return not (is_free or has_run_out)
        is_leased = lease_age is not None and lease_age < LEASE_SECONDS
        return is_leased or not is_free

    def __enter__(self) -> Self:
        self.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
