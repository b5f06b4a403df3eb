#include "tests/costmodel/stages/random_graph.h"

#include <fmt/core.h>

#include <random>
#include <vector>

namespace graphcost {
namespace {

// Every value is a square image of f32, with its channels last.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {
    images_.push_back({"x", OneOf({1, 8, 24}), OneOf({4, 8, 64})});
    text_ = fmt::format("input x: f32[2, {0}, {0}, {1}]\n", images_[0].size, images_[0].channels);
  }

  std::string Generate(int layers) && {
    using Layer = Image (Generator::*)(Image);
    for (int i = 0; i < layers; ++i) {
      const auto layer =
          OneOf<Layer>({&Generator::Conv, &Generator::Conv, &Generator::Conv, &Generator::Unary,
                        &Generator::Unary, &Generator::Affine, &Generator::Binary,
                        &Generator::Binary, &Generator::Padded, &Generator::Moved,
                        &Generator::Product, &Generator::Attention, &Generator::Odd});
      images_.push_back((this->*layer)(Chance(4) ? Any() : images_.back()));
    }
    text_ += "output " + images_.back().name;
    for (int extra = OneOf({0, 1, 3}); extra > 0; --extra) text_ += ", " + Any().name;
    return std::move(text_);
  }

 private:
  struct Image {
    std::string name;
    int size;
    int channels;
  };

  bool Chance(unsigned one_in) { return random_() % one_in == 0; }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  Image Any() { return images_[random_() % images_.size()]; }
  std::string Name() { return fmt::format("n{}", ++names_); }

  template <typename... Args>
  std::string Node(fmt::format_string<Args...> format, Args&&... args) {
    const std::string call = fmt::format(format, std::forward<Args>(args)...);
    std::string name = Name();
    const std::string placement = Chance(40) ? " @cpu" : "";
    text_ +=
        fmt::format("{} = {}{}{}\n", name, call, placement, Chance(30) ? " ^" + Any().name : "");
    return name;
  }

  std::string Weight(const std::string& shape) {
    std::string name = Name();
    text_ += fmt::format("parameter {}: f32[{}]\n", name, shape);
    return Chance(8) ? Node("{}({})", OneOf({"identity", "abs"}), name) : name;
  }
  std::string List(int length) { return Weight(std::to_string(length)); }

  std::string ConvCall(const Image& x, int outputs, int window, bool depthwise,
                       const char* padding) {
    const std::string filter =
        Weight(fmt::format("{0}, {0}, {1}, {2}", window, depthwise ? 1 : x.channels, outputs));
    return fmt::format("conv({}, {}, {}, layout=nhwc, filter_layout=hwio, auto_pad={})", x.name,
                       filter, Chance(2) ? List(outputs) : "_", padding);
  }

  std::string MaybeWithActivation(const std::string& call) {
    if (!Chance(3)) return Node("{}", call);
    const std::string inner = Name();
    std::string outer = Name();
    text_ += fmt::format("{0} = fusion() {{ {1} = {2} {0} = relu({1}) }}\n", outer, inner, call);
    return outer;
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): all the layers share one signature.
  Image Conv(Image x) {
    const bool depthwise = Chance(4);
    const int outputs = depthwise ? x.channels : OneOf({4, 8, 64, x.channels});
    return {MaybeWithActivation(
                ConvCall(x, outputs, depthwise || Chance(3) ? 3 : 1, depthwise, "same_upper")),
            x.size, outputs};
  }

  Image Unary(Image x) {
    x.name = Node("{}({})",
                  OneOf({"relu", "relu", "sigmoid", "tanh", "identity", "softmax", "layer_norm"}),
                  x.name);
    return x;
  }

  Image Affine(Image x) {
    const std::string list = List(x.channels);
    x.name = MaybeWithActivation(
        Chance(3) ? fmt::format("batch_norm({0}, {1}, {1}, {1}, {1}, axis=3)", x.name, list)
                  : fmt::format("{}({}, {})", OneOf({"add", "mul", "sub"}), x.name,
                                OneOf<std::string>({list, "1.0", "0.5"})));
    return x;
  }

  Image Binary(Image x) {
    Image other = Any();
    if (other.channels != x.channels || (other.size != x.size && other.size != 1))
      other.name = Node("sigmoid({})", x.name);
    if (Chance(2)) std::swap(x.name, other.name);
    x.name = MaybeWithActivation(
        fmt::format("{}({}, {})", OneOf({"add", "add", "mul", "sub"}), x.name, other.name));
    return x;
  }

  Image Padded(Image x) {
    x.name = Node("pad({}, [0, 1, 1, 0, 0, 1, 1, 0])", x.name);
    x.name =
        MaybeWithActivation(Chance(2) ? ConvCall(x, x.channels, 3, false, "valid")
                                      : fmt::format("{}({}, layout=nhwc, kernel_shape=[3, 3])",
                                                    OneOf({"max_pool", "average_pool"}), x.name));
    return x;
  }

  Image Moved(Image x) {
    const bool narrowed = Chance(2);
    x.name = Node("transpose({}, [0, 2, 1, 3])", x.name);
    if (narrowed) x.name = Node("cast({}, to=u8)", x.name);
    if (Chance(2)) x.name = Node("{}({})", OneOf({"abs", "identity"}), x.name);
    if (narrowed) x.name = Node("cast({}, to=f32)", x.name);
    x.name = Node("transpose({}, [0, 2, 1, 3])", x.name);
    return x;
  }

  Image Product(Image x) {
    x.name = Node("matmul({}, {})", x.name, Weight(fmt::format("{0}, {0}", x.channels)));
    return x;
  }

  Image Attention(Image x) {
    const std::string scores =
        Node("matmul({}, {})", x.name, Node("transpose({}, [0, 1, 3, 2])", x.name));
    x.name = Node("matmul({}, {})", Node("softmax({})", Node("mul({}, 0.125)", scores)), x.name);
    return x;
  }

  Image Odd(Image x) {
    switch (random_() % 4) {
      case 0:
        return {Node("average_pool({0}, layout=nhwc, kernel_shape=[{1}, {1}])", x.name, x.size), 1,
                x.channels};
      case 1:
        return {Node("concat({}, {}, axis=3)", Node("exp({})", x.name), Node("exp({})", x.name)),
                x.size, 2 * x.channels};
      case 2:
        return {Node("unknown({}, type=Odd)", x.name), x.size, x.channels};
      default:
        const std::string result = Name();
        text_ += fmt::format(
            "{0} = loop(3, _, {1}) {{ ({0}i, {0}c, {0}v) {0}a = exp({0}v) {0}b = neg({0}a) output "
            "{0}c, {0}b }}\n",
            result, x.name);
        return {result, x.size, x.channels};
    }
  }

  std::mt19937 random_;
  std::vector<Image> images_;
  std::string text_;
  int names_ = 0;
};

}  // namespace

std::string RandomGraph(unsigned seed, int layers) { return Generator(seed).Generate(layers); }

}  // namespace graphcost
