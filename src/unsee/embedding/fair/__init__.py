"""The default map: t-SNE plus forces that mix the groups, whose strengths it steers itself."""
