"""The versions that a server serves, kept where a replica that starts can find them."""


class Ledger:
    """For each alias, the URI of each registered model's served version, in the order in which they were first served.

    While a model is held back, these are not the versions that the registry names. On Serve, the ledger is an actor
    that outlives the replicas and ends with the server.
    """

    def __init__(self) -> None:
        self._versions: dict[str, dict[str, str]] = {}

    def read(self, alias: str) -> dict[str, str]:
        return dict(self._versions.get(alias, {}))

    def update(self, alias: str, versions: dict[str, str]) -> None:
        self._versions.setdefault(alias, {}).update(versions)
