"""Icons and other assets, installed as `kmeans_studio.resources`."""
