"""Label posts fake or real with the Similarity-Aware Attention Network."""
