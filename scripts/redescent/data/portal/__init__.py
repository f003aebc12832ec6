"""Gets the files of the CERN Open Data portal: by HTTPS, over XRootD, or from a folder."""
