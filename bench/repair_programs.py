"""Small standalone programs, each with a one-line bug. Programs and bugs are model-written.

They stand in for code that has no neighbours to learn from, and are for tuning only.
"""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Program:
    source: str  # with each `«right|wrong»` marking the bug
    cases: str  # one `call == value` on each line

    @property
    def name(self) -> str:
        return self.source.partition("def ")[2].partition("(")[0]

    def version(self, *, buggy: bool) -> str:
        before, _, rest = self.source.lstrip().partition("«")
        both, _, after = rest.partition("»")
        return before + both.split("|")[buggy] + after

    def lay_out(self, folder: Path, *, buggy: bool = True) -> None:
        tests = (
            f"\n\ndef test_{number}():\n    assert {case.strip()}\n"
            for number, case in enumerate(self.cases.strip().split("\n"))
        )
        (folder / f"{self.name}.py").write_text(self.version(buggy=buggy))
        (folder / f"test_{self.name}.py").write_text(
            f"from {self.name} import {self.name}\n{''.join(tests)}"
        )


PROGRAMS = [
    Program(
        '''
def merge_spans(spans):
    """Joins the (start, end) spans that overlap or touch, in order."""
    merged = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], «max(merged[-1][1], end)|end»)
        else:
            merged.append((start, end))
    return merged
''',
        """merge_spans([(1, 3), (2, 6), (8, 9)]) == [(1, 6), (8, 9)]
        merge_spans([(1, 9), (2, 3)]) == [(1, 9)]
        merge_spans([(4, 5), (0, 7), (7, 8)]) == [(0, 8)]
        merge_spans([]) == []""",
    ),
    Program(
        '''
def borders(text):
    """For each prefix, the length of its longest proper prefix that is also its suffix."""
    table = [0] * len(text)
    k = 0
    for i in range(1, len(text)):
        while k and text[i] != text[k]:
            k = table[«k - 1|k»]
        if text[i] == text[k]:
            k += 1
        table[i] = k
    return table
''',
        """borders("abab") == [0, 0, 1, 2]
        borders("aabaaab") == [0, 1, 0, 1, 2, 2, 3]
        borders("aab") == [0, 1, 0]
        borders("abacabab") == [0, 0, 1, 0, 1, 2, 3, 2]""",
    ),
    Program(
        '''
def power_mod(base, exponent, modulus):
    """base ** exponent % modulus, by repeated squaring."""
    result = 1 % modulus
    while exponent:
        if exponent & 1:
            result = result * base % modulus
        base = base * «base|result» % modulus
        exponent >>= 1
    return result
''',
        """power_mod(2, 10, 1000) == 24
        power_mod(3, 1, 7) == 3
        power_mod(7, 13, 11) == 2
        power_mod(5, 0, 1) == 0""",
    ),
    Program(
        '''
def islands(grid):
    """How many groups of "#" cells are joined side by side."""
    land = {(r, c) for r, row in enumerate(grid) for c, cell in enumerate(row) if cell == "#"}
    count = 0
    while land:
        count += 1
        edge = [land.pop()]
        while edge:
            r, c = edge.pop()
            for near in (r + 1, c), (r - 1, c), (r, c + 1), (r, c - 1):
                if near in land:
                    land.remove(near)«
                    edge.append(near)|»
    return count
''',
        """islands(["#.#"]) == 2
        islands(["#####"]) == 1
        islands(["###.", "#...", "###.", "...#"]) == 2
        islands(["..."]) == 0""",
    ),
    Program(
        '''
def run_lengths(text):
    """Pairs of a letter and how often it repeats in a row."""
    runs = []
    for letter in text:
        if «runs and |»runs[-1][0] == letter:
            runs[-1] = (letter, runs[-1][1] + 1)
        else:
            runs.append((letter, 1))
    return runs
''',
        """run_lengths("aab") == [("a", 2), ("b", 1)]
        run_lengths("xyx") == [("x", 1), ("y", 1), ("x", 1)]
        run_lengths("") == []""",
    ),
    Program(
        '''
def largest_block(heights):
    """The area of the largest rectangle under a histogram."""
    best, rising = 0, []
    for i, height in enumerate([*heights, 0]):
        left = i
        while rising and rising[-1][1] >= height:
            left, top = rising.pop()
            best = max(best, top * (i - left))
        rising.append((«left|i», height))
    return best
''',
        """largest_block([2, 1, 2]) == 3
        largest_block([2, 1, 5, 6, 2, 3]) == 10
        largest_block([4, 3, 3, 2]) == 9
        largest_block([1]) == 1""",
    ),
    Program(
        '''
def spiral(matrix):
    """The cells clockwise from the top left corner, working inwards."""
    if not matrix:
        return []
    first, *rest = matrix
    return list(first) + spiral(«list(zip(*rest))[::-1]|list(zip(*rest))»)
''',
        """spiral([[1, 2], [3, 4]]) == [1, 2, 4, 3]
        spiral([[1, 2, 3], [4, 5, 6], [7, 8, 9]]) == [1, 2, 3, 6, 9, 8, 7, 4, 5]
        spiral([[1]]) == [1]""",
    ),
    Program(
        '''
def survivor(people, step):
    """The seat, counted from 0, that is left when every step-th person leaves the circle."""
    if people == 1:
        return 0
    return (survivor(«people - 1, step|step, people - 1») + step) % people
''',
        """survivor(5, 2) == 2
        survivor(7, 3) == 3
        survivor(1, 4) == 0
        survivor(10, 1) == 9""",
    ),
    Program(
        '''
def longest_unique(text):
    """The length of the longest stretch in which no letter repeats."""
    seen, start, best = {}, 0, 0
    for i, letter in enumerate(text):
        if letter in seen« and seen[letter] >= start|»:
            start = seen[letter] + 1
        seen[letter] = i
        best = max(best, i - start + 1)
    return best
''',
        """longest_unique("abcabcbb") == 3
        longest_unique("abba") == 2
        longest_unique("tmmzuxt") == 5
        longest_unique("abccxyba") == 5""",
    ),
    Program(
        '''
def from_roman(numeral):
    """The value of a Roman numeral."""
    values = dict(zip("IVXLCDM", (1, 5, 10, 50, 100, 500, 1000)))
    total = highest = 0
    for letter in «reversed(numeral)|numeral»:
        value = values[letter]
        total += value if value >= highest else -value
        highest = max(highest, value)
    return total
''',
        """from_roman("III") == 3
        from_roman("XIV") == 14
        from_roman("MCMXC") == 1990""",
    ),
    Program(
        '''
def window_means(values, width):
    """The mean of each run of `width` neighbouring values."""
    total = sum(values[:width])
    means = [total / width]
    for i in range(width, len(values)):
        total += values[i] - values[«i - width|i - width + 1»]
        means.append(total / width)
    return means
''',
        """window_means([1, 3, 5, 11], 2) == [2, 4, 8]
        window_means([3, 0, 6, 9], 3) == [3, 5]
        window_means([2, 4], 2) == [3]""",
    ),
    Program(
        '''
def splits(text, words):
    """Every way to write `text` as a row of `words`."""
    if not text:
        return «[[]]|[]»
    return [
        [word, *rest]
        for word in words
        if text.startswith(word)
        for rest in splits(text[len(word) :], words)
    ]
''',
        """splits("ab", ["a", "b", "ab"]) == [["a", "b"], ["ab"]]
        splits("aa", ["a"]) == [["a", "a"]]
        splits("x", ["a"]) == []""",
    ),
    Program(
        '''
def fewest_jumps(reach):
    """The fewest jumps from the first cell to the last, going at most reach[i] from cell i."""
    jumps = limit = furthest = 0
    for i in range(«len(reach) - 1|len(reach)»):
        furthest = max(furthest, i + reach[i])
        if i == limit:
            jumps += 1
            limit = furthest
    return jumps
''',
        """fewest_jumps([2, 3, 1, 1, 4]) == 2
        fewest_jumps([1, 1, 1]) == 2
        fewest_jumps([0]) == 0
        fewest_jumps([5, 1, 1]) == 1""",
    ),
    Program(
        '''
def sift_down(heap, i):
    """Moves heap[i] down until the list is a min-heap again, and returns the list."""
    while 2 * i + 1 < len(heap):
        child = 2 * i + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[i] <= heap[child]:
            break
        heap[i], heap[child] = heap[child], heap[i]
        i «= child|+= 1»
    return heap
''',
        """sift_down([9, 3, 1, 4, 5, 2, 6], 0) == [1, 3, 2, 4, 5, 9, 6]
        sift_down([5, 1, 2], 0) == [1, 5, 2]
        sift_down([1, 2, 3], 0) == [1, 2, 3]""",
    ),
    Program(
        '''
def grid_paths(grid):
    """The paths from the top left to the bottom right that go right or down and avoid "#"."""
    ways = [1] + [0] * (len(grid[0]) - 1)
    for row in grid:
        for c, cell in enumerate(row):
            if cell == "#":
                ways[c] = 0
            elif c «> 0|>= 0»:
                ways[c] += ways[c - 1]
    return ways[-1]
''',
        """grid_paths(["...", "...", "..."]) == 6
        grid_paths(["...", ".#.", "..."]) == 2
        grid_paths([".#", "#."]) == 0""",
    ),
    Program(
        '''
def tidy_path(path):
    """An absolute path without its ".", ".." and empty parts."""
    parts = []
    for part in path.split("/"):
        if part == "..":
            parts = parts[«:-1|1:»]
        elif part not in ("", "."):
            parts.append(part)
    return "/" + "/".join(parts)
''',
        """tidy_path("/a/b/../c") == "/a/c"
        tidy_path("/a//./b/") == "/a/b"
        tidy_path("/../x/y/z/../..") == "/x" """,
    ),
]
