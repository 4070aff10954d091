"""One ordered map over ranges of trials, local or on a cluster, and `parfor` on it."""
