"""Does a network's error peak, and then fall again, as the network grows?"""

__version__ = "0.3.0"
