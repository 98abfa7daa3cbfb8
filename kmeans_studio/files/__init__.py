"""One reader or writer per format."""

import logging

# Its log quotes the file's own text, which can name a patient.
logging.getLogger("tifffile").disabled = True
