"""Checkpoints on a disk share the equal files of their encoders."""

from pathlib import Path

from trainables.storage import Checkpoint, Storage


def saved(tmp_path, sweep, weights):
    source = tmp_path / f"source-{sweep}"
    (source / "parser/encoder").mkdir(parents=True)
    (source / "parser/encoder/pieces.npy").write_bytes(b"table")
    (source / "parser/encoder/weights.safetensors").write_bytes(weights)
    checkpoint = Checkpoint(Storage(str(tmp_path / "sweeps" / sweep)), "trials/one")
    checkpoint.save(source, "{}")
    return checkpoint


def copies_of(content, folder):
    return len({path.stat().st_ino for path in folder.rglob("*") if path.is_file() and path.read_bytes() == content})


def test_equal_files_are_stored_once_until_their_last_checkpoint_is_deleted(tmp_path):
    first, second = saved(tmp_path, "first", b"tuned"), saved(tmp_path, "second", b"frozen")
    assert copies_of(b"table", tmp_path / "sweeps") == 1
    first.storage.delete(first.name)
    first.storage.delete_unused_encoders()
    assert [copies_of(content, tmp_path / "sweeps") for content in (b"table", b"tuned", b"frozen")] == [1, 0, 1]
    second.fetch(tmp_path / "fetched")
    files = {path.name: path.read_bytes() for path in (tmp_path / "fetched/parser/encoder").iterdir()}
    assert files == {"pieces.npy": b"table", "weights.safetensors": b"frozen"}


def test_a_disk_with_no_hard_links_keeps_copies(tmp_path, monkeypatch):
    def refuse(self, target):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    saved(tmp_path, "first", b"")
    saved(tmp_path, "second", b"")
    assert copies_of(b"table", tmp_path / "sweeps") == 2
