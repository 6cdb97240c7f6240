"""Hands the memory of a closed document back to the system."""

import asyncio
import gc
import sys
from contextlib import suppress
from typing import Any

_SECONDS_FOR_REQUESTS_TO_END = 0.1


async def give_back_memory(jobs: "list[asyncio.Future[Any]]") -> None:
    """`jobs` are those that still work on the document."""
    if jobs:
        await asyncio.wait(jobs)
        jobs.clear()
    await asyncio.sleep(_SECONDS_FOR_REQUESTS_TO_END)
    gc.collect()
    # glibc keeps what was freed in the middle of its heap, unless it is asked.
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes  # Some builds of Python lack it.

            ctypes.CDLL(None).malloc_trim(0)
