"""The product's climate network, pretrained on simulated greenhouses."""
