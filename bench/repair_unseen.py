"""More standalone programs with a one-line bug each. Model-written, and since used in tuning."""

from bench.repair_programs import Program

UNSEEN = [
    Program(
        '''
def free_slots(busy, opening, closing):
    """The (start, end) gaps of the day that no busy span covers."""
    gaps, reached = [], opening
    for start, end in sorted(busy):
        if start > reached:
            gaps.append((reached, start))
        reached = «max(reached, end)|end»
    if reached < closing:
        gaps.append((reached, closing))
    return gaps
''',
        """free_slots([(9, 15), (10, 11)], 8, 17) == [(8, 9), (15, 17)]
        free_slots([(9, 10)], 9, 12) == [(10, 12)]
        free_slots([(1, 8), (2, 3), (5, 6)], 0, 8) == [(0, 1)]
        free_slots([], 1, 2) == [(1, 2)]""",
    ),
    Program(
        '''
def integer_cube_root(n):
    """The largest whole number whose cube is at most n."""
    low, high = 0, n
    while low < high:
        middle = «(low + high + 1)|(low + high)» // 2
        if middle ** 3 <= n:
            low = middle
        else:
            high = middle - 1
    return low
''',
        """integer_cube_root(0) == 0
        integer_cube_root(8) == 2
        integer_cube_root(26) == 2
        integer_cube_root(1000) == 10
        integer_cube_root(1) == 1
        integer_cube_root(70) == 4""",
    ),
    Program(
        '''
def group_count(size, links):
    """How many groups the nodes 0 .. size - 1 form, given the linked pairs."""
    parent = list(range(size))

    def root(node):
        while parent[node] != node:
            node = parent[node]
        return node

    for a, b in links:
        parent[«root(a)|a»] = root(b)
    return len({root(node) for node in range(size)})
''',
        """group_count(3, [(0, 1), (0, 2)]) == 1
        group_count(4, [(0, 1)]) == 3
        group_count(5, [(0, 1), (2, 3), (0, 3), (2, 4)]) == 1
        group_count(6, [(1, 2), (1, 3), (4, 5), (4, 0)]) == 2""",
    ),
    Program(
        '''
def cache_misses(requests, capacity):
    """How many requests miss in a cache that evicts the least recently used key."""
    held, misses = [], 0
    for key in requests:
        if key in held:
            held.remove(key)
        else:
            misses += 1
            if len(held) == capacity:
                held.pop(«0|»)
        held.append(key)
    return misses
''',
        """cache_misses("abcab", 2) == 5
        cache_misses("abaca", 2) == 3
        cache_misses("aaa", 1) == 1
        cache_misses("abcdbcd", 3) == 4""",
    ),
    Program(
        '''
def column_name(number):
    """The spreadsheet name of a column: 1 is A, 26 is Z and 27 is AA."""
    letters = ""
    while number:
        number, rest = divmod(«number - 1|number», 26)
        letters = chr(ord("A") + rest) + letters
    return letters
''',
        """column_name(1) == "A"
        column_name(26) == "Z"
        column_name(28) == "AB"
        column_name(703) == "AAA" """,
    ),
    Program(
        '''
def trapped_water(heights):
    """How much rain stays between the bars."""
    left, right = 0, len(heights) - 1
    left_top = right_top = water = 0
    while left <= right:
        if left_top <= right_top:
            left_top = max(left_top, heights[left])
            water += left_top - heights[left]
            left += 1
        else:
            right_top = max(right_top, heights[right])
            water += «right_top|left_top» - heights[right]
            right -= 1
    return water
''',
        """trapped_water([3, 0, 2]) == 2
        trapped_water([4, 2, 0, 3, 2, 5]) == 9
        trapped_water([5, 1, 3, 0, 2]) == 4
        trapped_water([]) == 0""",
    ),
    Program(
        '''
def dotted_keys(tree, prefix=""):
    """Yields the path of every leaf in nested dictionaries, joined with dots."""
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from dotted_keys(value, «prefix + |»key + ".")
        else:
            yield prefix + key
''',
        """list(dotted_keys({"a": {"b": {"c": 1}}})) == ["a.b.c"]
        list(dotted_keys({"a": {"b": 1}, "c": 2})) == ["a.b", "c"]
        list(dotted_keys({"x": {"y": {"z": 0}, "w": 1}})) == ["x.y.z", "x.w"]""",
    ),
    Program(
        '''
def multiply(a, b):
    """The product of two polynomials, each a list of coefficients from the lowest power up."""
    product = [0] * (len(a) + len(b) - 1)
    for i, x in enumerate(a):
        for j, y in enumerate(b):
            product[i + j] «+=|=» x * y
    return product
''',
        """multiply([1, 1], [1, 1]) == [1, 2, 1]
        multiply([2], [3, 4]) == [6, 8]
        multiply([1, 2, 3], [4, 5]) == [4, 13, 22, 15]""",
    ),
    Program(
        '''
def matches(pattern, name):
    """Whether a name fits a pattern, where ? is any one letter and * any run of letters."""
    if not pattern:
        return not name
    if pattern[0] == "*":
        skips_one = bool(name) and matches(«pattern|pattern[1:]», name[1:])
        return skips_one or matches(pattern[1:], name)
    return bool(name) and pattern[0] in ("?", name[0]) and matches(pattern[1:], name[1:])
''',
        """matches("*.py", "main.py")
        matches("a?c", "abc")
        not matches("*.py", "main.js")
        matches("a*", "a")
        matches("a*z", "abcz")
        not matches("a*z", "abc")""",
    ),
    Program(
        '''
def inversions(values):
    """How many pairs are in the wrong order. Returns the count and the sorted values."""
    if len(values) < 2:
        return 0, list(values)
    half = len(values) // 2
    left_count, left = inversions(values[:half])
    right_count, right = inversions(values[half:])
    count, merged = left_count + right_count, []
    while left and right:
        if left[0] <= right[0]:
            merged.append(left.pop(0))
        else:
            merged.append(right.pop(0))
            count += «len(left)|1»
    return count, merged + left + right
''',
        """inversions([3, 4, 1, 2]) == (4, [1, 2, 3, 4])
        inversions([2, 1]) == (1, [1, 2])
        inversions([5, 4, 3, 2, 1]) == (10, [1, 2, 3, 4, 5])
        inversions([1, 2, 3]) == (0, [1, 2, 3])""",
    ),
    Program(
        '''
def luhn_ok(digits):
    """The card check: from the right, every second digit is doubled and its digits added."""
    total = 0
    for position, digit in enumerate(map(int, reversed(digits))):
        if position % 2:
            digit *= 2
            if digit > 9:
                digit -= «9|10»
        total += digit
    return total % 10 == 0
''',
        """luhn_ok("79927398713")
        not luhn_ok("79927398714")
        luhn_ok("59")
        luhn_ok("4242424242424242")
        not luhn_ok("50")""",
    ),
    Program(
        '''
def window_maxima(values, width):
    """The largest value in each run of `width` neighbours."""
    best, waiting = [], []
    for i, value in enumerate(values):
        while waiting and values[waiting[-1]] <= value:
            waiting.pop()
        waiting.append(i)
        if waiting[0] «<=|<» i - width:
            waiting.pop(0)
        if i >= width - 1:
            best.append(values[waiting[0]])
    return best
''',
        """window_maxima([5, 1, 2, 3], 2) == [5, 2, 3]
        window_maxima([1, 2, 3], 2) == [2, 3]
        window_maxima([9, 8, 7, 6, 5], 3) == [9, 8, 7]
        window_maxima([4, 2], 1) == [4, 2]""",
    ),
    Program(
        '''
def tree_width(node):
    """The most edges on a path between two nodes. A node is (left, right), or None."""

    def walk(node):
        if node is None:
            return 0, 0
        left_depth, left_best = walk(node[0])
        right_depth, right_best = walk(node[1])
        best = max(left_best, right_best, left_depth + right_depth)
        return «1 + |»max(left_depth, right_depth), best

    return walk(node)[1]
''',
        """tree_width((None, None)) == 0
        tree_width(((None, None), (None, None))) == 2
        tree_width((((None, None), None), (None, None))) == 3
        tree_width(((None, None), None)) == 1""",
    ),
    Program(
        '''
def add_binary(a, b):
    """The sum of two strings of bits."""
    bits, carry = [], 0
    i, j = len(a) - 1, len(b) - 1
    while i >= 0 or j >= 0« or carry|»:
        carry += (i >= 0 and a[i] == "1") + (j >= 0 and b[j] == "1")
        bits.append(str(carry % 2))
        carry //= 2
        i, j = i - 1, j - 1
    return "".join(reversed(bits))
''',
        """add_binary("1", "1") == "10"
        add_binary("10", "1") == "11"
        add_binary("111", "11") == "1010"
        add_binary("0", "0") == "0" """,
    ),
    Program(
        '''
def placements(size, columns=()):
    """In how many ways can `size` queens stand on a board so that none attacks another?"""
    row = len(columns)
    if row == size:
        return 1
    return sum(
        placements(size, (*columns, column))
        for column in range(size)
        if column not in columns
        and all(«abs(c - column)|c - column» != row - r for r, c in enumerate(columns))
    )
''',
        """placements(1) == 1
        placements(3) == 0
        placements(4) == 2
        placements(5) == 10""",
    ),
    Program(
        '''
def best_haul(houses):
    """The largest sum of values of which no two are neighbours."""
    taken = skipped = 0
    for value in houses:
        taken, skipped = skipped + value, max(taken, skipped)
    return «max(taken, skipped)|taken»
''',
        """best_haul([1, 5, 1]) == 5
        best_haul([2, 7, 9, 3, 1]) == 12
        best_haul([9, 1]) == 9
        best_haul([]) == 0""",
    ),
    Program(
        '''
def split_fields(line):
    """Splits at commas that are outside double quotes, and drops the quotes."""
    fields, field, quoted = [], "", False
    for letter in line:
        if letter == '"':
            quoted = not quoted
        elif letter == "," and not quoted:
            fields.append(field)
            field = ""
        else:
            field += letter
«    fields.append(field)
|»    return fields
''',
        """split_fields('a,b') == ["a", "b"]
        split_fields('"a,b",c') == ["a,b", "c"]
        split_fields('a,') == ["a", ""]""",
    ),
    Program(
        '''
def two_colourable(graph):
    """Whether the nodes can get two colours so that no edge joins equal ones."""
    colour = {}
    for start in graph:
        if start in colour:
            continue
        colour[start], pending = 0, [start]
        while pending:
            node = pending.pop()
            for other in graph[node]:
                if other not in colour:
                    colour[other] = 1 - colour[«node|start»]
                    pending.append(other)
                elif colour[other] == colour[node]:
                    return False
    return True
''',
        """two_colourable({1: [2], 2: [1, 3], 3: [2]})
        not two_colourable({1: [2, 3], 2: [1, 3], 3: [1, 2]})
        two_colourable({1: [2, 4], 2: [1, 3], 3: [2, 4], 4: [3, 1]})
        not two_colourable({1: [2, 5], 2: [1, 3], 3: [2, 4], 4: [3, 5], 5: [4, 1]})""",
    ),
    Program(
        '''
def stretches_summing_to(values, goal):
    """How many stretches of neighbouring values add up to the goal."""
    seen = «{0: 1}|{}»
    total = count = 0
    for value in values:
        total += value
        count += seen.get(total - goal, 0)
        seen[total] = seen.get(total, 0) + 1
    return count
''',
        """stretches_summing_to([1, 1, 1], 2) == 2
        stretches_summing_to([3], 3) == 1
        stretches_summing_to([1, 2], 5) == 0
        stretches_summing_to([1, -1, 1, -1], 0) == 4""",
    ),
    Program(
        '''
def rotate(square):
    """Turns a square matrix a quarter clockwise, in place, and returns it."""
    size = len(square)
    for r in range(size):
        for c in range(«r + 1, |»size):
            square[r][c], square[c][r] = square[c][r], square[r][c]
    for row in square:
        row.reverse()
    return square
''',
        """rotate([[1, 2], [3, 4]]) == [[3, 1], [4, 2]]
        rotate([[1]]) == [[1]]
        rotate([[1, 2, 3], [4, 5, 6], [7, 8, 9]]) == [[7, 4, 1], [8, 5, 2], [9, 6, 3]]""",
    ),
    Program(
        '''
def expand(text):
    """Writes out repeats: "2[ab]c" is "ababc". They may nest."""
    outer, current, times = [], "", 0
    for letter in text:
        if letter.isdigit():
            times = times * 10 + int(letter)
        elif letter == "[":
            outer.append((current, times))
            current, times = "", 0
        elif letter == "]":
            before, repeats = outer.pop()
            current = «before + current * repeats|current * repeats + before»
        else:
            current += letter
    return current
''',
        """expand("2[ab]c") == "ababc"
        expand("x2[y]") == "xyy"
        expand("2[a2[b]]") == "abbabb"
        expand("10[z]") == "z" * 10""",
    ),
    Program(
        '''
def decodings(digits):
    """In how many ways the digits can be cut into numbers from 1 to 26."""
    ways = [1] + [0] * len(digits)
    for end in range(1, len(digits) + 1):
        if digits[end - 1] != "0":
            ways[end] += ways[end - 1]
        if end > 1 and 10 <= int(digits[end - 2 : end]) <= 26:
            ways[end] += ways[end - «2|1»]
    return ways[-1]
''',
        """decodings("12") == 2
        decodings("226") == 3
        decodings("1111") == 5
        decodings("06") == 0
        decodings("210") == 1""",
    ),
    Program(
        '''
def rooms_needed(meetings):
    """The most (start, end) meetings that go on at one time. One may start as another ends."""
    import heapq

    ends, most = [], 0
    for start, end in «sorted(meetings)|meetings»:
        while ends and ends[0] <= start:
            heapq.heappop(ends)
        heapq.heappush(ends, end)
        most = max(most, len(ends))
    return most
''',
        """rooms_needed([(5, 6), (1, 2)]) == 1
        rooms_needed([(0, 9), (1, 2), (2, 3)]) == 2
        rooms_needed([(7, 9), (4, 8), (1, 3)]) == 2
        rooms_needed([]) == 0""",
    ),
    Program(
        '''
def choose(items, count):
    """Every way to pick `count` of the items, keeping their order."""
    if count == 0:
        return [[]]
    picks = []
    for i, item in enumerate(items):
        for rest in choose(items[«i + 1|1» :], count - 1):
            picks.append([item] + rest)
    return picks
''',
        """choose([1, 2, 3], 2) == [[1, 2], [1, 3], [2, 3]]
        choose([1, 2], 1) == [[1], [2]]
        choose("abc", 3) == [["a", "b", "c"]]
        choose([], 1) == []""",
    ),
]
