"""From a file to features and labels. It prints nothing: what it has to say is in its notes."""

from unsee.loading.files import scan_file, scan_like
from unsee.loading.scan import Scan

__all__ = ["Scan", "scan_file", "scan_like"]
