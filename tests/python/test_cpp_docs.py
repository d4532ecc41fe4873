import re


def test_each_block_is_from_an_example_that_ctest_runs(repository):
    def words(text):
        return " ".join(text.split())

    examples = [words(file.read_text()) for file in (repository / "examples/cpp").glob("*.*")]
    page = (repository / "docs/cpp.md").read_text()
    blocks = re.findall(r"```(?:cpp|cmake)\n(.*?)```", page, re.DOTALL)
    assert blocks
    assert [block for block in blocks if not any(words(block) in each for each in examples)] == []
