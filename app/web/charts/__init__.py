"""What charts show: small ones drawn here as SVG, and the data of those that the browser draws."""
