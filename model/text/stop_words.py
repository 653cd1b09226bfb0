"""The default stop words: function words that say nothing about the subject of a text.

Each is in normal form: simplified script, half width and lower case. A word that is also a common
content word is omitted, such as 地 (ground), 会 (meeting), 要 (to want) or the English "it" (IT).
So are 不, 没, 无 and 非, which distinguish products such as 不锈钢 and 无糖.
"""

_WORDS_BY_CLASS = {
    "particles": "的 了 着 之 得 等 等等 来着 似的 的话 而已 罢了 与否",
    "modal particles and interjections": "吗 呢 吧 啊 呀 啦 嘛 哦 噢 哇 呗 哟 喔 嗯 唉 哎 哎呀 么",
    "personal pronouns": "我 你 您 他 她 它 咱 们 我们 你们 他们 她们 它们 咱们 自己 大家 人家",
    "demonstratives": "这 那 此 其 该 某 各 每 这个 那个 这些 那些 这样 那样 这么 那么 这里 那里 "
    "这儿 那儿 这种 那种 这边 那边 如此 其中 其他 其它 其余 各个 各种 各自 每个 某个 某些 任何 "
    "一切 所有 一个 一些 一种 一样 一点 一下 有些 有的",
    "interrogatives": "谁 哪 啥 什么 哪个 哪些 哪里 哪儿 怎么 怎样 怎么样 如何 为何 "
    "为什么 多少 是否",
    "prepositions": "在 于 从 把 被 对 向 给 以 为 由 跟 对于 关于 至于 由于 为了 按照 依照 根据 "
    "通过 随着 除了 自从",
    "conjunctions": "和 与 及 或 而 且 并 但 则 以及 或者 或是 还是 而且 并且 而是 但是 可是 不过 "
    "然而 因为 所以 因此 因而 于是 从而 然后 如果 假如 要是 即使 哪怕 虽然 尽管 无论 不论 不管 "
    "只要 只有 除非 否则 不但 不仅 既然 以便 以免 此外 另外 总之 例如 比如",
    "copulas and auxiliaries": "是 有 就是 不是 只是 也是 都是 还有 没有 可以 能够 可能 应该 应当",
    "adverbs": "也 都 就 又 还 再 才 却 很 更 最 已 将 所 已经 曾经 正在 将要 非常 十分 比较 "
    "一直 仍然 依然 甚至 其实 当然 几乎",
    "relators": "之一 之间 之中 之前 之后 以来 来说 而言",
    "English": "an the and or but if of to in on at by for from with as is are was were be been "
    "this that these those there its their has have had",
}

STOP_WORDS: frozenset[str] = frozenset(" ".join(_WORDS_BY_CLASS.values()).split())
