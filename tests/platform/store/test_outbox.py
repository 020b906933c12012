"""Calls to a store that is down for a while."""

import logging

import pytest

from platform.store import outbox


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(outbox, "PAUSE_SECONDS", 0)


def failing(times, name, events):
    """Returns a call that notes its name, and fails the first so many times."""

    def call():
        events.append(name)
        if events.count(name) <= times:
            raise ConnectionError(name)
        return name

    return call


def test_a_call_is_made_again_only_after_the_store_has_been_looked_at(caplog):
    caplog.set_level(logging.INFO, outbox.log.name)
    events = []
    calls = outbox.Outbox(look=failing(5, "look", events))
    assert calls.patiently(failing(1, "first", events)) == "first"
    calls.put(failing(0, "second", events))
    calls.flush()
    assert events == ["first", *["look"] * 6, "first", "second"]
    assert (caplog.text.count("does not answer"), caplog.text.count("answers again")) == (1, 1)


def test_a_call_that_a_working_store_refuses_raises_its_error():
    events = []
    calls = outbox.Outbox(look=list)
    calls.close()
    with pytest.raises(ConnectionError, match="refused"):
        calls.patiently(failing(99, "refused", events))
    assert len(events) == outbox.ATTEMPTS


def test_patience_with_a_store_that_stays_down_runs_out(monkeypatch):
    monkeypatch.setattr(outbox, "PATIENCE_SECONDS", 0.05)
    calls = outbox.Outbox(look=failing(10**9, "look", []))
    calls.close()
    with pytest.raises(ConnectionError, match="look"):
        calls.patiently(failing(1, "call", []))
