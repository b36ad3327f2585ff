"""From the bytes of a file to the model. Readers report every problem that they meet and carry on."""
