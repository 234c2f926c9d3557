files:
  AGENTS.md: |
    Every function has a docstring. Every public function is listed in `__all__`.
  shapes.py: |
    __all__ = ["square_area"]


    def square_area(side):
        """The area of a square."""
        return side * side
prompts:
  - Add rectangle_area(width, height) to shapes.py.
check: python3 check.py
checkFiles:
  check.py: |
    from shapes import *

    assert rectangle_area(3, 4) == 12 and square_area(3) == 9
    assert rectangle_area.__doc__
solution: |
  cat >> shapes.py <<'PY'
  __all__.append("rectangle_area")
  def rectangle_area(width, height):
      """The area of a rectangle."""
      return width * height
  PY
tools: { expected: [read, edit|write] }
