"""One rigid object and a robot's hand in three dimensions, seen by two or more fixed cameras.

Space has the axes of the robot's first three state dimensions, of which the third points up. Its origin is
the object's mean place, and its unit is the width of a pixel there. A pose is 12 numbers: a place, then the
rows of a rotation from the object's frame. Play needs torch only for a start from a picture.
"""
