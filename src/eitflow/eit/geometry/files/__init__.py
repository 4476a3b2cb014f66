"""Users' mesh files: the formats of meshio, and the forward models of EIDORS."""
