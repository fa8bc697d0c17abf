<?php
// A Symfony kernel whose controller checks its Twig template again for each request.
use Symfony\Component\{EventDispatcher\EventDispatcher, HttpFoundation as Http, HttpKernel as Kernel, Routing};

foreach (['Twig', 'Symfony/Component/HttpKernel', 'Symfony/Component/Routing'] as $library) {
    require __DIR__ . "/vendor/debian/php/$library/autoload.php";
}

function cpu_seconds(): float {
    $used = getrusage();
    return $used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec'] + ($used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec']) / 1e6;
}

class Catalogue {
    const ROW = '<li>{{ item.name|title }} {% if item.price > 5 %}{{ item.price|number_format(2) }}{% endif %}</li>';
    public static float $planted = 0;
    private static ?Twig\Environment $twig = null;

    public function show(int $page): Http\Response {
        $twig = self::$twig ??= new Twig\Environment(new Twig\Loader\ArrayLoader(['row' => self::ROW]));
        $html = '';
        foreach (range(1, 40) as $id) {
            $html .= $twig->render('row', ['item' => ['name' => "item $page", 'price' => $id * 1.5]]);
        }
        $start = cpu_seconds();
        $twig->parse($twig->tokenize(new Twig\Source(str_repeat(self::ROW, 4), 'check'))); // planted
        self::$planted += cpu_seconds() - $start;
        return new Http\Response($html);
    }
}

$routes = new Routing\RouteCollection();
$routes->add('show', new Routing\Route('/items/{page}', ['_controller' => 'Catalogue::show']));
$events = new EventDispatcher();
$matcher = new Routing\Matcher\UrlMatcher($routes, new Routing\RequestContext());
$events->addSubscriber(new Kernel\EventListener\RouterListener($matcher, new Http\RequestStack()));
$kernel = new Kernel\HttpKernel($events, new Kernel\Controller\ControllerResolver());
for ($page = 0; cpu_seconds() < 2; $page++) {
    $kernel->handle(Http\Request::create("/items/$page"));
}
echo Catalogue::$planted, ' ', cpu_seconds(), "\n";
