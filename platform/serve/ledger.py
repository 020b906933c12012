"""The versions that a server serves, kept where a replica that starts can find them."""


class Ledger:
    """For each alias, the version that is served of each registered model.

    While a model is held back, these are not the versions that the registry names. On Serve, the ledger is an actor
    that outlives the replicas and ends with the server.
    """

    def __init__(self) -> None:
        self._versions: dict[str, dict[str, str]] = {}

    def read(self, alias: str) -> dict[str, str]:
        """Return each served version's URI by its model's name, in the order in which the models were first served."""
        return dict(self._versions.get(alias, {}))

    def update(self, alias: str, versions: dict[str, str]) -> None:
        """Record the URIs that are now served for some models, by the models' names. Other entries stay."""
        self._versions.setdefault(alias, {}).update(versions)
