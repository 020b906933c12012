import psutil
import pytest

import platform
from trainables.memory import release_freed_memory


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc holds on to freed memory")
def test_the_gaps_between_living_blocks_go_back_to_the_system():
    blocks = [b"x" * (50_000 + number) for number in range(4_000)]
    blocks = blocks[::100]
    before = psutil.Process().memory_info().rss
    release_freed_memory()
    assert before - psutil.Process().memory_info().rss > 100e6
