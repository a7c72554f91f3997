"""The default map: t-SNE plus forces that mix the groups, with strengths set by dual ascent."""
