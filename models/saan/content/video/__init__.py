"""Videos and animations, as a few frames that cover their scenes."""
