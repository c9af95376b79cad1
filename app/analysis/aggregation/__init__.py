"""The spread of a total: scenarios that move together as the meters do, and bands that hold."""
