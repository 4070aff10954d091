"""Numbered trials spread over workers, local or on a cluster, and `parfor` on them."""
