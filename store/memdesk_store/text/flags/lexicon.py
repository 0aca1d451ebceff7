"""The English and Chinese words that the flags know. Any other word is only equal or unequal to another.

A group is written `a b c`, and its first word stands for the rest.
"""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


FILLER = _set("""
    a an the this that these those some any each every per it its i me my mine we us our you your he him his
    she her they them their there here 's 'd 'm 're 've 'll do does did have has had having been
    being get gets got
    will would shall should must can could may might of and or as so also too just very really quite much
    always usually generally typically normally often currently now still please thanks when while which who
    what where how if then about into up within during please user users make sure ever anymore
    happen happens occur occurs
    的 地 得 了 着 过 吗 呢 吧 啊 呀 哦 我 你 您 他 她 它 们 这 那 个 和 与 及 或 也 就 都 还 又 很 太 挺
    请 要 会 能 把 被 对 给 有 先 再 已 已经 非常 特别 比较 十分 总是 一直 通常 一般 经常 目前 现在 必须
    应该 应当 需要 可以 尽量 一律 务必 从来 一点 一下 一些 用户 谢谢 平时 进行 之 内 以内
""")

# Filler, except with a capital inside a sentence: plan A, in May, the US.
ALSO_NAMES = _set("a may will us it who")

# Words that say little themselves, but show what kind of value comes next.
LEADS = (
    "is are am was were be : = named called 是 为 叫",
    "in at 在 于 位于",
    "on",
    "to 到",
    "from 从",
    "for",
    "with",
    "by via 由 通过",
    "than 比",
)

DENIALS = _set("""
    not no never none nor neither without cannot dont doesnt didnt isnt cant wont avoid avoids avoiding
    stopped quit except instead rather 不 没 没有 别 勿 未 无 无法 不要 不用 不再 无需 避免 而非 并非 拒绝
""")
# After a denial these make a turn of phrase, such as "not only" and "can't wait".
IDIOMS = _set("just only wait matter problem worries doubt forget 仅 只 管 论")
BREAKS = _set("but however because although though whereas unless 但 但是 不过 而是 因为 所以")

# Each of these is the denial of its group's first word.
OPPOSITES = (
    "like dislike hate detest loathe 讨厌 反感 厌恶",
    "allow forbid forbidden prohibit ban disallow 禁止 严禁 不许 不准 不得",
    "enable disable deactivate 关闭 禁用 停用",
    "require optional unnecessary 可选",
    "approve reject deny denied decline 驳回",
    "include exclude omit 排除",
    "available unavailable",
    "able unable",
    "safe unsafe",
    "valid invalid",
    "active inactive",
    "support unsupported",
    "verify unverified",
    "paid unpaid",
    "happy unhappy",
    "correct incorrect wrong",
    "agree disagree 反对",
    "trust distrust untrusted",
    "compatible incompatible",
    "eligible ineligible",
    "encrypt unencrypted",
    "subscribe unsubscribe",
    "possible impossible",
)

SYNONYMS = (
    "like love enjoy prefer preference fond fan adore want wish 喜欢 喜爱 爱 偏好 偏爱 更喜欢 想要 希望",
    "use using 用 使用 采用 改用",
    "live reside based located moved relocated 住 居住 搬",
    "allow permit 允许 准许",
    "enable activate 开启 启用 打开",
    "require mandatory compulsory need",
    "approve accept 批准",
    "include 包含 包括",
    "agree 同意",
    "short brief concise terse succinct shorter 简短 简洁 精简",
    "long lengthy detailed verbose longer 详细",
    "answer reply response respond 回答 回复 答复",
    "allergy allergic 过敏",
    "child children kid 孩子 小孩",
    "buy bought purchase 买 购买",
    "start begin 开始",
    "end finish 结束",
    "customer client 客户 顾客",
    "manager boss supervisor 经理 上司",
    "database db 数据库",
    "repository repo",
    "configuration config",
    "documentation docs",
    "production prod",
    "postgresql postgres",
    "favourite favorite",
    "colour color",
    "email e-mail 邮件 邮箱",
    "phone telephone 电话",
    "photo picture photograph 照片",
    "film movie 电影",
    "mother mom mum 妈妈 母亲",
    "father dad 爸爸 父亲",
    "big large huge",
    "fast quick",
    "seat sit sitting seating 座位 位子",
    "eat ate eaten",
    "go went gone",
    "run ran",
    "take took taken",
    "choose chose chosen",
    "write wrote written",
    "send sent",
    "keep kept",
    "paid pay",
    "dollar usd $ 美元",
    "euro eur € 欧元",
    "yuan rmb cny ¥ 元",
    "percent %",
    "good 不错",
)

# Alternatives, parted by commas: to say one of a thing is to deny the others.
RIVALS = (
    "monday 周一 星期一, tuesday 周二 星期二, wednesday 周三 星期三, thursday 周四 星期四,"
    " friday 周五 星期五, saturday 周六 星期六, sunday 周日 周天 星期日 星期天",
    "january jan, february feb, march, april apr, may, june, july, august aug, september sept, october oct,"
    " november nov, december dec",
    "morning 早上 上午, afternoon 下午, evening 晚上, night nightly 夜里",
    "second 秒, minute 分钟, hour hourly 小时, day daily 天, week weekly 周 星期, month monthly 月,"
    " quarter quarterly 季度, year yearly annual 年",
    "weekday 工作日, weekend 周末",
    "kb, mb, gb, tb",
    "dollar, euro, yuan, gbp £",
    "window 靠窗 窗边, aisle 靠过道 过道 靠走道, middle 中间",
    "economy 经济舱, business 商务舱",
    "before 之前 以前 前, after 之后 后",
    "dark 深色 暗色, light 浅色 亮色",
    "short, long",
    "big 大, medium, small 小",
    "fast 快, slow 慢",
    "high 高, low 低",
    "hot 热, cold iced 冷 冰",
    "early 早, late 晚",
    "left 左, right 右",
    "more above over 以上, less fewer below under 以下",
    "maximum max 最多 上限, minimum min 最少 至少 下限",
    "increase raise 增加 提高, decrease reduce 减少 降低",
    "open, closed",
    "public 公开, private 私有",
    "true yes, false",
    "pass succeed success 成功, fail 失败",
    "good, bad",
    "cheap 便宜, expensive 贵",
    "formal 正式, informal casual 随意",
    "married 已婚, single 单身 未婚, divorced 离婚",
    "vegetarian, vegan, pescatarian",
    "metric celsius, imperial fahrenheit",
    "remote 远程, onsite",
    "sync synchronous 同步, async asynchronous 异步",
    "ascending 升序, descending 降序",
    "pending, shipped, delivered, cancelled canceled",
    "tab, space",
    "pytest, unittest, jest, vitest, mocha",
    "npm, pnpm, yarn, bun",
    "pip, uv, poetry, conda",
    "postgresql, mysql, sqlite, mongodb, mariadb",
    "react, vue, angular, svelte",
    "rebase, merge, squash",
)

# Alternatives of which one is preferred or used, though several can be liked.
CHOICES = (
    "tea 茶, coffee 咖啡",
    "email, phone, sms 短信",
    "train 火车 高铁, plane 飞机, bus 公交, car, taxi",
    "cash 现金, card 刷卡",
)

# Rivals too, where they are written with a capital.
SIZES = _set("xxs xs s m l xl xxl xxxl")

# Nouns that have one value at a time, as in "the default branch is main".
ATTRIBUTES = _set("""
    name nickname title role owner manager lead address city country location timezone zone language locale
    currency plan tier status priority version branch format colour favourite default preferred primary main
    current editor shell theme region host provider vendor carrier method policy size seat email phone contact
    employer job team diet deadline database framework type level grade class
""")

# Nouns whose number says which one is meant, as in "order 17".
LABELS = _set("""
    order ticket issue case invoice booking customer account employee person team project task job run step
    item product record note memory fact rule number room floor flight route server node store chapter 单 号
""")

# What is said of the one that was picked, as in "Java 17 is required".
CHOSEN = _set("require use default like current minimum maximum latest install support target")

# These open a condition that widens a statement, and so does not set it apart from another.
WIDENING = _set("even include regardless whether 即使 哪怕")

# Other people, of whom a speaker may be talking.
RELATIONS = _set("""
    wife husband partner spouse girlfriend boyfriend mother father parent son daughter child brother sister
    cousin aunt uncle niece nephew grandmother grandfather grandma grandpa friend colleague coworker manager
    neighbour neighbor roommate flatmate assistant 妻 夫 婆 公 儿 女 哥 姐 弟 妹 友 同
""")

# What people say to greet, thank, agree and take leave.
COURTESIES = _set("""
    hello hi hey thank thanks cheers bye goodbye ok okay yes yeah sure fine good great perfect alright right
    all nothing else help lot nice day see soon sorry welcome noted sound 好 行 嗯 事 见 感 谢 拜 辛 苦
""")

# Verbs that report the rest of a memory: the evidence need not repeat them.
REPORTING = _set("""
    like use live require ask say said mention state tell told think believe feel find note express
""")

NUMBERS = (
    dict(zip("zero one two three four five six seven eight nine ten".split(), range(11), strict=True))  # noqa: SIM905
    | {"eleven": 11, "twelve": 12, "thirteen": 13, "fourteen": 14, "fifteen": 15, "sixteen": 16}
    | {"seventeen": 17, "eighteen": 18, "nineteen": 19, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
    | {"sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90, "hundred": 100, "thousand": 1000, "twice": 2}
)
