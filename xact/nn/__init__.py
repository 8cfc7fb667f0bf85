"""Neural-network Layers."""
