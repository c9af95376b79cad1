"""The pages that people use. They call the same use cases as the API."""
