"""`parfor`: a parallel loop over any results, folded in order."""
