"""What each kind of job is told. A job reads only its spec, never the live config."""
