import pytest
from segmenter_support import postprocess_words

from cwsflow.model.files.dictionary import Entry

# Most frequent first. The numbers make the lexicon as large as that of a real corpus.
TRAINING_WORDS = [
    "的",
    "和",
    "是",
    "研究",
    "服务",
    "产品",
    "生命",
    "公司",
    "才",
    "能",
    "才能",
    "有限",
    "开放",
    "日前",
    "有限公司",
    "完美",
    "茶叶",
    "茶",
    "图书",
    "馆",
    "图书馆",
]
TRAINING_WORDS += map(str, range(3000))


@pytest.mark.parametrize(
    ("model_output", "entry", "expected"),
    [
        ("产品 和 服务", "和服", "产品 和 服务"),
        ("研究 生命 起源", "研究生", "研究 生命 起源"),
        ("完美 的 演出", "美的", "完美 的 演出"),
        ("买 茶叶", "茶", "买 茶叶"),
        ("穿 和 服 拍照", "和服", "穿 和服 拍照"),
        ("穿和 服拍照", "和服", "穿 和服 拍照"),
        ("青 禾 电 产品", "青禾电产", "青禾电产 品"),
        ("是 有限 公司", "有限公司", "是 有限公司"),
        # These entries are training words, and the model's margins are large.
        ("这样 才 能 赢", "才能", "这样 才 能 赢"),
        ("去 茶卡盐湖", "茶", "去 茶卡盐湖"),
        ("产品 和 服务", Entry("和服", "force"), "产品 和服 务"),
        ("是 有限公司", Entry("有限公司", "split"), "是 有限 公司"),
        ("是 有限公司", Entry("有限公 司", "split"), "是 有限公 司"),
        ("是 張三豐", Entry("张三丰", "split"), "是 張 三 豐"),
        ("是 Python", Entry("python", "split"), "是 Python"),
        ("看 著 ＩＰＡＤ 屏", "看着ipad屏", "看著ＩＰＡＤ屏"),
    ],
)
def test_entry_is_compared_with_the_model_output(model_output, entry, expected):
    assert postprocess_words(model_output, TRAINING_WORDS, [entry]) == expected


def test_with_a_small_lexicon_every_entry_counts_as_new():
    assert postprocess_words("茶和 咖啡", ["茶"], ["茶"]) == "茶 和 咖啡"


def test_entry_does_not_split_another_dictionary_word():
    assert postprocess_words("和 服务器", TRAINING_WORDS, ["和服务", "服务器"]) == "和 服务器"
