package builtin

import (
	"strings"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

const maxPetWords = 100

func randomPet() generator {
	return generator{
		name: "Pet", description: "A random name that is easy to say. It is the resource's ID.",
		inputs: []*schema.Property{
			optional("length", "How many words to use. The default is 2.", schema.Integer),
			optional("prefix", "Text to put first.", schema.String),
			optional("separator", `What goes between the words. The default is "-".`, schema.String),
		},
		settle: func(inputs value.Value) value.Value {
			return orDefault(orDefault(inputs, "length", value.Int(2)), "separator", value.String("-"))
		},
		check:    func(c *checker) { c.between("length", 1, maxPetWords) },
		generate: generatePet,
	}
}

func generatePet(settings value.Value) result {
	random := dice("")
	var words []string
	if prefix := settings.Get("prefix").Text(); prefix != "" {
		words = append(words, prefix)
	}
	for remaining := intOf(settings, "length"); remaining > 0; remaining-- {
		choices := strings.Fields([]string{animals, adjectives, adverbs}[min(remaining, 3)-1])
		words = append(words, choices[random.Intn(len(choices))])
	}
	return result{id: value.String(strings.Join(words, settings.Get("separator").Text()))}
}

const adverbs = `ably aptly boldly bravely briefly brightly briskly broadly busily calmly carefully cheerfully
cleanly clearly cleverly closely coolly curiously daily dearly deeply deftly duly eagerly easily entirely equally
evenly fairly famously finely firmly fondly frankly freely freshly fully gently gladly grandly greatly handily
happily highly honestly hugely humbly justly keenly kindly largely lightly loyally luckily merrily mildly mostly
nearly neatly newly nicely nimbly nobly notably oddly openly partly plainly politely promptly proudly purely quickly
quietly rapidly rarely readily really richly safely sharply simply slowly smoothly softly solidly steadily still
strongly surely sweetly swiftly tidily truly utterly vastly very vividly warmly wholly widely wisely`

const adjectives = `able active adept agile airy alert alpine amber amiable ample amused ancient apt arctic ardent
artful astute autumn avid awake aware azure balmy beaming benign big blithe blue bold bonny bouncy brainy brave breezy
bright brisk broad bronze bubbly buoyant busy calm candid canny capable careful casual cheery chief chipper choice civil
classic clean clear clever cloudy coastal cobalt comic cool copper coral cordial cosmic cozy crafty creamy crimson crisp
cuddly curious curly dainty dandy dapper dappled daring dashing dear decent deep deft devoted dewy direct distant
dreamy driven dusky dusty dynamic eager early earnest earthy easy elated elegant emerald epic equal even exact expert
fabled fair famous fancy fast fearless feisty festive fiery fine firm fit fleet fluent fluffy flying fond frank free fresh
friendly frosty frugal funny fuzzy gallant genial gentle gifted glad gleaming glossy glowing golden good graceful grand
grassy great green groovy handy happy hardy hazel healthy hearty helpful heroic hidden honest hopeful humble icy ideal
indigo intent ivory jade jaunty jazzy jolly jovial joyful just keen kind large lasting leafy learned level light likely lilac
limber lithe little lively lofty logical loyal lucid lucky lunar lush magic major maroon mellow merry mighty mild mindful
minty misty modern modest mossy musical native natural neat nice nifty nimble noble noted novel oaken olive open
orange orderly patient peaceful peppy perky pink placid plain playful pleasant plucky plush poetic poised polar polite precise
prime prompt proper proud prudent pure purple quaint quick quiet quirky radiant rapid rare ready regal relaxed rested rich
robust rocky rosy round roving royal ruby rugged russet rustic safe sage sandy savvy scarlet secure serene shaggy sharp shiny
silent silken silver simple sincere skilled sleek sleepy smart smiling smooth snappy snowy snug social soft solar solid sound
speedy spicy spirited sporty spotted spry stable starry stately steady stellar stoic stormy stout striped strong sturdy suave
subtle summer sunny super sure sweet swift tactful tall tawny teal tender thrifty tidal tidy timely tiny topaz tough tranquil
trim true trusty unique upbeat urban useful valiant vast velvet verdant violet vital vivid vocal warm wavy welcome whole
wild willing windy winged winter wise witty woolly worthy yellow young zany zealous zesty zippy`

const animals = `aardvark adder albatross alpaca anchovy anemone ant anteater antelope armadillo auk avocet axolotl
baboon badger barbet barnacle basilisk bass bat beagle bear beaver bee beetle beluga bison bittern bluebird boa boar bobcat
bongo bonobo bream buffalo bulldog bunting buzzard caiman camel canary capybara caracal cardinal caribou carp cat catfish
chamois cheetah chimp chipmunk cicada civet clam coati cobra cockatoo cod collie colt condor conger corgi cougar cow coyote
crab crane crayfish cricket crow cuckoo curlew deer dingo dipper dodo dog dolphin donkey dormouse dove dragon drake duck
dugong dunlin eagle echidna eel egret eider eland elephant elk emu ermine falcon fawn fennec ferret finch firefly flamingo
flounder foal fossa fox frog fulmar gannet gaur gazelle gecko gerbil gibbon giraffe gnu goat goby godwit goose gopher gorilla
goshawk grebe griffin grouper grouse guanaco gull guppy haddock hake halibut hamster hare harrier hawk hedgehog hen heron
herring hippo hoopoe hornbill hornet horse hound husky hyena hyrax ibex ibis iguana impala jackal jackdaw jaguar jay jerboa
junco kakapo kangaroo katydid kea kestrel kite kitten kiwi koala koi krill kudu ladybug lamb lapwing lark lemming lemur
leopard limpet linnet lion lizard llama lobster loon loris lynx macaque macaw mackerel magpie mallard mamba mammoth
manatee manta mantis margay marlin marmoset marmot marten mastiff mayfly meerkat merlin mink minnow mole mongoose
monkey moose moray moth mouse mule mullet muskox mussel mustang narwhal nautilus newt nightjar numbat nuthatch ocelot
octopus okapi opossum orca oriole oryx osprey ostrich otter owl ox oyster panda pangolin panther parakeet parrot peacock
pelican penguin perch petrel pheasant phoenix pigeon piglet pika pike pipit platypus plover pollock pony poodle porpoise
possum prawn puffin puma puppy python quail quetzal quokka quoll rabbit raccoon ram raven ray redstart reindeer rhea rhino
robin rook rooster sable sailfish salmon sardine scallop seahorse seal serval setter shark sheep shrew shrike shrimp siskin
skate skink skylark sloth snail snapper snipe sole spaniel sparrow spider squid squirrel stag starfish starling stoat stork
sturgeon sunbird sunfish swallow swan tadpole tahr takin tamarin tanager tapir tarpon tarsier tern terrapin terrier tetra
thrush tiger toad tortoise toucan trout tuna turbot turkey turtle unicorn urchin vicuna viper vireo vole vulture wagtail wallaby
walrus wapiti warbler warthog waxwing weasel weaver whale whippet wigeon wildcat wolf wombat wren yak zebra zebu`
