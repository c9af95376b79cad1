"""One module a protocol, each with one subclass of `app.sources.source.Source`."""
