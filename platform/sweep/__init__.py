"""The sweep: prepare, search parsers, search mappers, choose on dev, test once, register."""
