"""The method of Zardetto and Scannapieco: one distance for a pair, and a Beta mixture for each block."""
