"""The only package that imports or patches ansible-core. `startup` loads it and applies every patch."""
