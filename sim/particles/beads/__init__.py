"""Round things in a plane, loose as in a pile or strung as in a rope. A pose is (x, y), in pixels."""
